/* What loading the module does for funnel reports. */
#ifndef BITKIT_AUDIENCE_FUNNEL_REPORT_AGGREGATE_H
#define BITKIT_AUDIENCE_FUNNEL_REPORT_AGGREGATE_H

extern void bk_funnel_report_init(void);

#endif
