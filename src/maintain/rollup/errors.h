/* Saying which rollup an error came from: a writer may not know that there is one. */
#ifndef BITKIT_MAINTAIN_ROLLUP_ERRORS_H
#define BITKIT_MAINTAIN_ROLLUP_ERRORS_H

/* Calls `work`. Its errors keep their SQLSTATE. */
extern void bk_name_rollup_in_errors(Oid view, void (*work)(void *), void *argument);

#endif
