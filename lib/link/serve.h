/* The network side of the live dealer. */
#ifndef SP_LINK_SERVE_H
#define SP_LINK_SERVE_H

#include "link/roster.h"

/* --roster, --key, --via and --timeout. */
extern const sp_option sp_serve_options[];

/* Answers calls until a signal asks it to stop, or no party can come any more. */
SP_CHECKED bool sp_link_serve_dealer(const sp_args *args, const sp_dealer_service *service, sp_error *err);
/* The same for a roster that is at hand, whose key it wipes. */
SP_CHECKED bool sp_link_serve_roster(sp_roster *roster, const sp_dealer_service *service, sp_error *err);

#endif
