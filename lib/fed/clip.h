/* What a client does to its values before it shares them. */
#ifndef SP_FED_CLIP_H
#define SP_FED_CLIP_H

#include "base/options.h"

enum { SP_DEFAULT_MAX_WEIGHT = 10000 };

SP_CHECKED bool sp_clip(const sp_args *args, sp_error *err);

#endif
