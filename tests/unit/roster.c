/* The roster's parser on damaged text, and the plan of who dials whom for every mix of addresses. */
#include "link/roster.h"

#include <string.h>

#include "base/text.h"
#include "check.h"

enum { PARTIES = 4, TEXT_SIZE = 1024 };

/* The dealer's line comes first. A bit in `listeners` gives that party an address. */
static void write_roster(char text[TEXT_SIZE], unsigned listeners)
{
    char key[SP_KEY_TEXT_SIZE];
    snprintf(text, TEXT_SIZE, "dealer %s [::1]:9\n", sp_public_key_format(&(sp_public_key){{99}}, key));
    for (unsigned party = 0; party < PARTIES; party++)
        sp_text_append(text, TEXT_SIZE, "p%u %s %s\n", party,
                       sp_public_key_format(&(sp_public_key){{(uint8_t)party}}, key),
                       listeners >> party & 1 ? "localhost:7000" : "-");
}

static bool parse(sp_roster *roster, char *text, sp_error *err)
{
    return sp_roster_init(roster, 0, &(sp_args){0}, err) && sp_roster_parse(roster, text, err);
}

static void test_exactly_one_of_each_pair_dials(void)
{
    static sp_roster views[PARTIES];
    sp_roster first = {0};
    for (unsigned listeners = 0; listeners < 1U << PARTIES; listeners++) {
        bool planned = true;
        for (unsigned party = 0; party < PARTIES; party++) {
            char text[TEXT_SIZE];
            sp_error err = {0};
            write_roster(text, listeners);
            CHECK(parse(&views[party], text, &err) && views[party].parties == PARTIES);
            views[party].self = party;
            planned &= sp_roster_plan_routes(&views[party], &err);
        }
        if (!listeners)
            first = views[0];
        CHECK(memcmp(first.digest, views[0].digest, sizeof first.digest) == 0);
        CHECK(planned == (__builtin_popcount(listeners) >= PARTIES - 1));
        for (unsigned one = 0; planned && one < PARTIES; one++) {
            CHECK(strcmp(views[one].members[SP_DEALER].route.host, "::1") == 0);
            for (unsigned other = 0; other < one; other++)
                CHECK((views[one].members[other].route.kind == SP_ENDPOINT_TCP) ==
                      (views[other].members[one].route.kind == SP_ENDPOINT_LISTEN));
        }
    }
}

static void test_damage_is_refused_or_harmless(void)
{
    uint64_t state = 1;
    unsigned refused = 0;
    for (unsigned round = 0; round < 3000; round++) {
        char text[TEXT_SIZE];
        sp_roster roster;
        sp_error err = {0};
        write_roster(text, round);
        size_t length = strlen(text);
        for (unsigned i = 0; i <= round % 4; i++)
            text[next_case(&state) % length] = (char)next_case(&state);
        if (!parse(&roster, text, &err)) {
            CHECK(err.status == EX_DATAERR);
            refused++;
            continue;
        }
        CHECK(roster.parties >= 2 && roster.parties <= PARTIES + 1);
        for (unsigned member = 0; member < SP_MEMBERS; member++)
            CHECK(roster.members[member].address.kind <= SP_ENDPOINT_TCP);
    }
    CHECK(refused > 0 && refused < 3000);
}

int main(void)
{
    test_exactly_one_of_each_pair_dials();
    test_damage_is_refused_or_harmless();
    return 0;
}
