/* Strings and their counts in an invertible Bloom lookup table, which can be summed. */
#ifndef SP_FED_SKETCH_H
#define SP_FED_SKETCH_H

#include "fed/verb.h"

/* encode and decode. */
extern const sp_verb sp_sketch_verbs[];

#endif
