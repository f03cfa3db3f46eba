/* Batch forms of "at::date" and "at AT TIME ZONE zone". */
#ifndef BITKIT_SCAN_EXPR_DATES_H
#define BITKIT_SCAN_EXPR_DATES_H

extern void bk_scan_register_dates(void);

#endif
