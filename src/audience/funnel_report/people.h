/* Brings each person's events together, for ids of any key type and within work_mem. */
#ifndef BITKIT_AUDIENCE_FUNNEL_REPORT_PEOPLE_H
#define BITKIT_AUDIENCE_FUNNEL_REPORT_PEOPLE_H

#include "lib/stringinfo.h"

#include "audience/funnel/event.h"
#include "common/keys.h"

typedef struct BkPeople BkPeople;

/* Takes one person's events, in order of time. */
typedef void (*BkPersonConsumer)(void *argument, const BkPeople *people, const BkEvent *events,
								 const BkEvent *end);

/* Its memory and its files go when `parent` is reset. */
extern BkPeople *bk_people_create(BkKeyType type, MemoryContext parent);

/* It may set the `id` of the events. No id is toasted. */
extern void bk_people_add(BkPeople *people, const Datum *ids, BkEvent *events, int count);

/* Passes on every person, and frees everything. */
extern void bk_people_finish(BkPeople *people, BkPersonConsumer consume, void *argument);

/* For a consumer: whose event this is. The result lasts until the consumer returns. */
extern Datum bk_person_key(const BkPeople *people, const BkEvent *event);

/* Appends a key in a form that bk_read_key() can use in place, if the buffer is aligned. */
extern void bk_write_key(StringInfo into, BkKeyType type, Datum key);
extern Datum bk_read_key(StringInfo from, BkKeyType type);

#endif
