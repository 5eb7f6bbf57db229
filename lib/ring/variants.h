/* The rings as compiled for each instruction set, in the order of sp_ring_id. */
#ifndef SP_RING_VARIANTS_H
#define SP_RING_VARIANTS_H

#include "ring/ring.h"

extern const sp_ring sp_rings_portable[];
#ifdef __x86_64__
extern const sp_ring sp_rings_avx2[];
#endif

#endif
