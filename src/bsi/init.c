/* What loading the module does for bit-sliced indexes. */
#include "prelude.h"

#include "utils/guc.h"

#include "bsi/core/bits.h"
#include "bsi/init.h"
#include "bsi/sql/aggregates.h"

static int instruction_limit = BK_INSTRUCTIONS_AVX512;

static void
assign_instruction_limit(int limit, pg_attribute_unused() void *extra)
{
	bk_choose_kernels(limit);
}

void
bk_bsi_init(void)
{
	static const struct config_enum_entry limits[] = {{"portable", BK_INSTRUCTIONS_PORTABLE, false},
													  {"avx2", BK_INSTRUCTIONS_AVX2, false},
													  {"bmi2", BK_INSTRUCTIONS_BMI2, false},
													  {"best", BK_INSTRUCTIONS_AVX512, false},
													  {NULL, 0, false}};

	/* With this, one machine can test the code for every processor that is older than its own. */
	DefineCustomEnumVariable("bitkit.bsi_instructions",
							 "The newest processor instructions that bit-sliced indexes may use.",
							 "It changes speed, never an answer.", &instruction_limit,
							 instruction_limit, limits, PGC_USERSET, GUC_NOT_IN_SAMPLE, NULL,
							 assign_instruction_limit, NULL);
	bk_bsi_register_builders();
}
