#include "ring/variants.h"

#define KERNEL static
#define RINGS sp_rings_portable
#define MATMUL_64 matmul_add_64
#include "ring/kernels.h"
