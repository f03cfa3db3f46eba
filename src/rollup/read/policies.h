/* Applying the row security of a rollup's table to whoever reads its view. */
#ifndef BITKIT_ROLLUP_READ_POLICIES_H
#define BITKIT_ROLLUP_READ_POLICIES_H

#include "rollup/read/groups.h"

typedef struct BkPolicies BkPolicies;

/* NULL if no policy applies to the current user. */
extern BkPolicies *bk_policies_for(const BkRollup *rollup, Snapshot snapshot);
extern void bk_end_policies(BkPolicies *policies);

/* Whether they read no other column than the rollup's keys. The next two need that. */
extern bool bk_policies_suit_groups(const BkPolicies *policies);

/* BkKeyConditions that they imply. */
extern List *bk_policy_conditions(BkPolicies *policies, ExprContext *context);

extern bool bk_policies_allow(BkPolicies *policies, BkPart part);

/* The rows of the table that they allow, in the layout of bk_source_layout(). */
extern Tuplestorestate *bk_allowed_rows(const BkPolicies *policies);

#endif
