/* The triggers that bitkit puts on tables: finding, making, checking and dropping them. */
#ifndef BITKIT_FOLLOW_TRIGGERS_H
#define BITKIT_FOLLOW_TRIGGERS_H

#include "access/htup_details.h"
#include "catalog/pg_trigger.h"
#include "nodes/pg_list.h"

/* One of a set of triggers that call one function. `when` is a format for one string. */
typedef struct BkTriggerSpec
{
	const char *name;
	const char *event;
	const char *level;
	const char *when; /* or NULL */
} BkTriggerSpec;

typedef struct BkTriggerSet
{
	const char *function;
	const BkTriggerSpec *triggers; /* the last has no name */
} BkTriggerSet;

static inline Form_pg_trigger
bk_trigger_form(HeapTuple trigger)
{
	return (Form_pg_trigger) GETSTRUCT(trigger);
}

/* Lists of rows of pg_trigger. `function` is the name of one of bitkit's. */
extern List *bk_triggers_on(Oid relation);
extern List *bk_triggers_using(Oid catalog, Oid object);
extern List *bk_triggers_calling(const char *function);

/* Runs CREATE TRIGGER, whoever owns the relation. The trigger fires on a replica too. */
extern void bk_create_trigger(Oid relation, const char *sql);
extern void bk_drop_trigger(Oid trigger);

/*
 * A sentence on the first trigger of the set that the relation lacks or has disabled, or NULL. It
 * also mixes the relation's storage and those triggers into `stamp`, which any change to them
 * alters.
 */
extern const char *bk_check_triggers(Oid relation, const BkTriggerSet *set, uint64 *stamp);

/* Whether it has each row trigger of the set, enabled as CREATE TRIGGER leaves it. */
extern bool bk_has_default_row_triggers(Oid relation, const BkTriggerSet *set);

/* Mixes the relation and its storage into a stamp. */
extern uint64 bk_mix_storage(Oid relation, uint64 stamp);

/* Creates or enables whichever the relation needs. `argument` goes into each `when`. */
extern void bk_install_triggers(Oid relation, const BkTriggerSet *set, const char *argument);
extern void bk_remove_triggers(Oid relation, const BkTriggerSet *set);

#endif
