/* graphrun: one process that evaluates a whole graph. */
#ifndef SP_GRAPH_RUN_H
#define SP_GRAPH_RUN_H

#include "graph/graph.h"

SP_CHECKED bool sp_graph_run(const sp_args *args, sp_error *err);
/* Adds what a party spends on meeting the others, agreeing with them and parting. */
void sp_graph_run_overhead(const sp_graph *graph, sp_spending *spent);

#endif
