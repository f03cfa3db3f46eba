/* Registers the aggregates of funnels with the batch scan. */
#include "prelude.h"

#include "audience/funnel/init.h"
#include "audience/funnel_report/aggregate.h"

void
bk_funnel_init(void)
{
	bk_funnel_aggregate_init();
	bk_funnel_report_init();
}
