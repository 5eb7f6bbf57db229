#include <string.h>

#include "base/text.h"
#include "link/state.h"

/* Seconds in which a script may come to its own end, and message, after another party's has failed. */
static const double grace = 1;

static bool awaits_twin(const sp_channel *channel)
{
    return sp_stage_is_live(channel->stage) && !channel->twin_opened;
}

static bool awaits_us(const sp_channel *channel)
{
    return !channel->opened && !channel->twin_closed;
}

static bool any_channel(const sp_connection *connection, bool (*test)(const sp_channel *))
{
    const sp_channel *channel = connection->channels;
    while (channel && !test(channel))
        channel = channel->next;
    return channel != NULL;
}

static bool is_blocked(const sp_relay *relay)
{
    bool waits_on_link = false;
    if (relay->leaving)
        return true;
    for (const sp_stage *stage = relay->stages; stage; stage = stage->next) {
        if (!sp_stage_is_live(stage))
            continue;
        const sp_board_page *page = stage->board.page;
        if (page->waits == SP_AWAITS_PARTY)
            waits_on_link = true;
        else if (!page->blocked)
            return false;
    }
    return waits_on_link && !(relay->owner.is_busy && relay->owner.is_busy(relay->owner.context, relay));
}

void sp_stuck_check(sp_relay *relay)
{
    if (relay->owner.one_stage || sp_relay_is_dealer(relay) || relay->halted)
        return;
    /* A relay with traffic need not look at the script's processes. */
    if (relay->now - relay->moved_at >= SP_TICK / 2 && !is_blocked(relay))
        relay->moved_at = relay->now;
    relay->stuck = relay->now - relay->moved_at >= relay->roster->timeout;
    bool all_stuck = relay->stuck;
    bool unmatched = false;
    for (const sp_connection *connection = relay->connections; connection; connection = connection->next) {
        if (!sp_connection_is_peer(connection))
            continue;
        all_stuck &= connection->stuck || connection->end_seen;
        unmatched |= any_channel(connection, awaits_twin) || any_channel(connection, awaits_us);
    }
    if (all_stuck && unmatched)
        sp_stuck_fail(relay);
}

enum { STEPS_SIZE = 256 };

/* Adds the steps of a connection's unmatched channels, ours or theirs, each once. */
static void list_steps(char steps[STEPS_SIZE], const sp_connection *connection, bool ours)
{
    for (const sp_channel *channel = connection->channels; channel; channel = channel->next) {
        char quoted[SP_STEP_SIZE + 2] = "";
        if (!(ours ? awaits_twin(channel) : awaits_us(channel)))
            continue;
        sp_text_append(quoted, sizeof quoted, "'%.*s'", SP_STEP_SIZE - 1,
                       ours ? channel->stage->board.page->step : channel->twin_step);
        if (!strstr(steps, quoted))
            sp_text_append(steps, STEPS_SIZE, "%s%s", steps[0] ? " and " : "", quoted);
    }
}

void sp_stuck_fail(sp_relay *relay)
{
    char steps[SP_MAX_PARTIES][STEPS_SIZE] = {""};
    bool finished[SP_MAX_PARTIES] = {false};
    unsigned self = relay->roster->self;
    finished[self] = relay->leaving;
    for (const sp_connection *connection = relay->connections; connection; connection = connection->next) {
        if (!sp_connection_is_peer(connection))
            continue;
        list_steps(steps[self], connection, true);
        list_steps(steps[connection->member], connection, false);
        finished[connection->member] = connection->end_seen && !connection->ending.status;
    }
    char text[sizeof relay->fault.message] = "";
    bool alike = false;
    for (unsigned party = 0; party < relay->roster->parties; party++) {
        const char *title = sp_relay_title(relay, party);
        if (steps[party][0] || finished[party])
            sp_text_append(text, sizeof text, "%s%s %s%s", text[0] ? ", " : ": ", title,
                           steps[party][0] ? "waits in " : "has finished", steps[party]);
        alike |= party != self && steps[party][0] && strcmp(steps[party], steps[self]) == 0;
    }
    sp_error_set(
        &relay->fault, EX_PROTOCOL, false,
        "the scripts have diverged%s%s; run the same steps, with the same public values, at every party",
        text, alike ? ", with different operands or options" : "");
    sp_relay_halt(relay, SP_END_DIVERGED, self);
}

void sp_stuck_check_ended(sp_relay *relay, const sp_connection *connection)
{
    if (!connection->end_seen || relay->halted || !any_channel(connection, awaits_twin))
        return;
    if (connection->ending.status)
        sp_relay_halt(relay, connection->ending.cause, connection->ending.member);
    else
        sp_stuck_fail(relay);
}

static void take_failure(sp_relay *relay, const sp_connection *connection)
{
    sp_ending ending = connection->ending;
    const char *blamed = sp_relay_title(relay, ending.member);
    int status = ending.status == EX_PROTOCOL ? EX_PROTOCOL : EX_UNAVAILABLE;
    if (ending.cause == SP_END_DIVERGED) {
        sp_stuck_fail(relay);
    } else if (ending.cause == SP_END_LOST) {
        sp_error_set(&relay->fault, status, true, "%s has no working link with %s; see the messages there",
                     sp_relay_title(relay, connection->member), blamed);
        sp_relay_halt(relay, ending.cause, ending.member);
    } else if (!relay->owner.one_stage && !relay->fault.status) {
        sp_error_set(&relay->fault, status, true, "%s failed with status %d; see the messages on its side",
                     blamed, ending.status);
        relay->ending = ending;
        relay->halt_at = relay->now + grace;
    }
}

void sp_party_ended(sp_relay *relay, sp_connection *connection)
{
    if (sp_relay_is_dealer(relay)) {
        sp_connection_drop(relay, connection, NULL);
        return;
    }
    if (connection->member == SP_DEALER) {
        sp_error why = {0};
        sp_error_set(&why, EX_UNAVAILABLE, true, "was stopped; start triplegen --serve again");
        sp_connection_drop(relay, connection, &why);
        return;
    }
    connection->end_seen = true;
    if (connection->ending.status)
        take_failure(relay, connection);
    for (sp_channel *channel = connection->channels; channel && !relay->halted; channel = channel->next)
        if (channel->twin_opened && !channel->twin_closed)
            sp_channel_twin_closed(relay, connection, channel, connection->ending.status);
    sp_stuck_check_ended(relay, connection);
}
