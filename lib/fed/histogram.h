/* Hierarchical histograms: a tensor for each level of a tree of counts, from the root down. */
#ifndef SP_FED_HISTOGRAM_H
#define SP_FED_HISTOGRAM_H

#include "fed/verb.h"

enum { SP_MAX_LEAVES = 1 << 22 };

/* Reads LO:HI. */
SP_CHECKED bool sp_histogram_span(const char *text, long double span[2], sp_error *err);
SP_CHECKED bool sp_histogram_encode(const sp_args *args, sp_error *err);
SP_CHECKED bool sp_histogram_query(const sp_args *args, sp_error *err);

#endif
