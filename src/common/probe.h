/*
 * Batch forms of strict functions in which one argument varies by row and the others do not: the
 * probes, such as "uid <@ bitmap" and "filter @> key", and scalar functions such as
 * hll_hash_integer(uid, seed). A batch form must give the answers and the errors of its function.
 */
#ifndef BITKIT_COMMON_PROBE_H
#define BITKIT_COMMON_PROBE_H

typedef struct BkBatchForm
{
	PGFunction function; /* by which the call is recognised */
	int column;          /* the argument that varies, counted from 0 */

	/*
	 * Runs when the first row without NULLs reaches the call, with that row's arguments in fcinfo,
	 * so it can raise the errors that the function would. The current memory context and the fixed
	 * arguments last as long as the result is used. `rows` estimates how many rows will follow, and
	 * so tells whether a lookup table will pay. Returns NULL to have `function` called for each
	 * row.
	 */
	void *(*prepare)(FunctionCallInfo fcinfo, double rows);

	/*
	 * Sets results[i] to the function of values[i], in a short-lived memory context. The values are
	 * as in BkRows: never NULL, with integers sign-extended and varlenas possibly toasted. Results
	 * are never NULL, and a probe's are BoolGetDatum(). The two arrays do not overlap.
	 */
	void (*apply)(void *prepared, const Datum *values, int count, Datum *results);
} BkBatchForm;

/*
 * Both are called while the module loads, with static forms. A probe in a query's WHERE or FILTER
 * makes the batch scan consider that query. Any other function only runs faster inside the scan.
 */
extern void bk_register_probes(const BkBatchForm *forms, int count);
extern void bk_register_batch_functions(const BkBatchForm *forms, int count);

/* NULL if the function has no batch form. */
extern const BkBatchForm *bk_find_batch_form(PGFunction function);

extern bool bk_is_probe(PGFunction function);

#endif
