#include "ring/form.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "ring/view.h"

static size_t reach(const sp_form *form, size_t axis)
{
    return (form->conv.kernel[axis] - 1) * form->conv.dilation[axis] + 1;
}

static size_t positions(const sp_form *form, size_t axis)
{
    return (form->conv.extent[axis] - reach(form, axis)) / form->conv.stride[axis] + 1;
}

/* Sticks just above the limit instead of wrapping. */
static size_t product(size_t a, size_t b, size_t c)
{
    const size_t too_many = SP_MAX_FORM_ELEMENTS + 1;
    return SP_MIN(SP_MIN(a * b, too_many) * c, too_many);
}

size_t sp_form_depth(const sp_form *form)
{
    return form->convolution ? product(form->conv.channels, form->conv.kernel[0], form->conv.kernel[1])
                             : form->matmul.k;
}

void sp_form_counts(const sp_form *form, size_t counts[3])
{
    if (!form->convolution) {
        counts[0] = product(form->matmul.batch, form->matmul.m, form->matmul.k);
        counts[1] = product(form->matmul.batch, form->matmul.k, form->matmul.n);
        counts[2] = product(form->matmul.batch, form->matmul.m, form->matmul.n);
        return;
    }
    const size_t images = form->conv.images;
    const size_t groups = form->conv.groups;
    counts[0] =
        product(product(images, groups, form->conv.channels), form->conv.extent[0], form->conv.extent[1]);
    counts[1] = product(groups, form->conv.filters, sp_form_depth(form));
    counts[2] = product(product(images, groups, form->conv.filters), positions(form, 0), positions(form, 1));
}

bool sp_form_is_valid(const sp_form *form)
{
    for (size_t i = 0; i < (form->convolution ? SP_CONV_SIZES : SP_MATMUL_SIZES); i++)
        if (!form->size[i] || form->size[i] > SP_MAX_FORM_ELEMENTS)
            return false;
    if (form->convolution && (reach(form, 0) > form->conv.extent[0] || reach(form, 1) > form->conv.extent[1]))
        return false;
    size_t counts[3];
    sp_form_counts(form, counts);
    return SP_MAX(counts[0], SP_MAX(counts[1], counts[2])) <= SP_MAX_FORM_ELEMENTS;
}

/* The patches under `rows` rows of the output, from row `top` on, as a matrix of depth by positions. */
static sp_view patches(const sp_form *form, size_t top, size_t rows)
{
    const size_t width = form->conv.extent[1];
    sp_view view = {.offset = (ptrdiff_t)(top * form->conv.stride[0] * width)};
    sp_view_add_axis(&view, form->conv.channels, (ptrdiff_t)(form->conv.extent[0] * width));
    sp_view_add_axis(&view, form->conv.kernel[0], (ptrdiff_t)(form->conv.dilation[0] * width));
    sp_view_add_axis(&view, form->conv.kernel[1], (ptrdiff_t)form->conv.dilation[1]);
    sp_view_add_axis(&view, rows, (ptrdiff_t)(form->conv.stride[0] * width));
    sp_view_add_axis(&view, positions(form, 1), (ptrdiff_t)form->conv.stride[1]);
    return view;
}

/* A matrix product for each band of output rows, so that the patches of a large image never exist at once. */
static bool convolve(const sp_ring *ring, const sp_form *form, uint8_t *out, const uint8_t *images,
                     const uint8_t *weights)
{
    enum { BAND_ELEMENTS = 1 << 18 };
    const size_t depth = sp_form_depth(form);
    const size_t filters = form->conv.filters;
    const size_t height = positions(form, 0);
    const size_t width = positions(form, 1);
    const size_t band = SP_MIN(height, BAND_ELEMENTS / (depth * width) + 1);
    const size_t image_size = form->conv.channels * form->conv.extent[0] * form->conv.extent[1] * ring->size;
    uint8_t *unrolled = malloc((depth + filters) * band * width * ring->size);
    if (!unrolled)
        return false;
    uint8_t *result = unrolled + depth * band * width * ring->size;
    for (size_t i = 0; i < form->conv.images * form->conv.groups; i++)
        for (size_t top = 0; top < height; top += band) {
            const size_t rows = SP_MIN(band, height - top);
            const size_t count = rows * width;
            const sp_view view = patches(form, top, rows);
            sp_view_gather(unrolled, images + i * image_size, ring->size, &view, 0, depth * count);
            memset(result, 0, filters * count * ring->size);
            ring->matmul_add(result, weights + i % form->conv.groups * filters * depth * ring->size, unrolled,
                             filters, depth, count);
            for (size_t filter = 0; filter < filters; filter++) {
                uint8_t *place = out + ((i * filters + filter) * height + top) * width * ring->size;
                ring->add(place, place, result + filter * count * ring->size, count);
            }
        }
    free(unrolled);
    return true;
}

bool sp_form_apply(const sp_ring *ring, const sp_form *form, void *out, const void *a, const void *b)
{
    if (form->convolution)
        return convolve(ring, form, out, a, b);
    const size_t m = form->matmul.m;
    const size_t k = form->matmul.k;
    const size_t n = form->matmul.n;
    for (size_t i = 0; i < form->matmul.batch; i++)
        ring->matmul_add((uint8_t *)out + i * m * n * ring->size, (const uint8_t *)a + i * m * k * ring->size,
                         (const uint8_t *)b + i * k * n * ring->size, m, k, n);
    return true;
}
