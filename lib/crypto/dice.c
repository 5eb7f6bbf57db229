/* The rejection samplers are those of Canonne, Kamath and Steinke for the discrete Gaussian. */
#include "crypto/dice.h"

static uint64_t next_word(sp_dice *dice)
{
    if (!dice->left) {
        dice->left = sizeof dice->words / sizeof dice->words[0];
        sp_generator_next(dice->generator, sp_ring_of(64), dice->words, dice->left);
    }
    return dice->words[--dice->left];
}

sp_uint sp_dice_below(sp_dice *dice, sp_uint bound)
{
    const unsigned bits = sp_bit_length(bound - 1);
    sp_uint drawn = bits ? bound : 0;
    while (drawn >= bound) {
        drawn = (sp_uint)next_word(dice) << 64;
        if (bits > 64)
            drawn |= next_word(dice);
        drawn >>= 128 - bits;
    }
    return drawn;
}

/* True with probability exp(-n / d), for n <= d: step k of the series is passed with probability n / (d k).
 */
static bool survives_fraction(sp_dice *dice, sp_uint n, sp_uint d)
{
    uint64_t k = 1;
    while (sp_dice_below(dice, d) < n && sp_dice_below(dice, k) == 0)
        k++;
    return k % 2;
}

/* The same for any n. */
static bool survives(sp_dice *dice, sp_uint n, sp_uint d)
{
    for (; n > d; n -= d)
        if (!survives_fraction(dice, 1, 1))
            return false;
    return survives_fraction(dice, n, d);
}

sp_int sp_dice_laplace(sp_dice *dice, sp_noise_scale scale)
{
    for (;;) {
        sp_uint geometric = sp_dice_below(dice, scale.numerator);
        if (!survives(dice, geometric, scale.numerator))
            continue;
        while (survives(dice, 1, 1))
            geometric += scale.numerator;
        const sp_int magnitude = (sp_int)(geometric >> scale.shift);
        const bool negative = sp_dice_below(dice, 2);
        /* Zero would otherwise come up twice as often as it should. */
        if (magnitude || !negative)
            return negative ? -magnitude : magnitude;
    }
}

/*
 * A Laplace sample y of the same scale is kept with probability exp(-z^2 / 2), for z = |y| / scale - 1. With
 * |z| = k + r / a, that is a product of three terms, none of which overflows.
 */
sp_int sp_dice_gaussian(sp_dice *dice, sp_noise_scale scale)
{
    const sp_uint a = scale.numerator;
    for (;;) {
        const sp_int y = sp_dice_laplace(dice, scale);
        const sp_uint scaled = (sp_uint)(y < 0 ? -y : y) << scale.shift;
        const sp_uint distance = scaled > a ? scaled - a : a - scaled;
        const sp_uint k = distance / a;
        const sp_uint r = distance % a;
        if (survives(dice, k * k, 2) && survives(dice, k * r, a) && survives(dice, r * r, 2 * a * a))
            return y;
    }
}
