/*
 * A link is a constraint trigger on the follower's own table, whose FROM clause names the source.
 * So it goes with either table, and making it takes no lock that the source's writers would wait
 * for.
 */
#ifndef BITKIT_FOLLOW_LINKS_H
#define BITKIT_FOLLOW_LINKS_H

#include "follow/follower.h"

/* Each link's name starts with this. */
#define BK_LINK_NAME "bitkit_link"

/* Lists of BkLinks. */
extern List *bk_links_on(Oid holder);
extern List *bk_links_to(Oid source);
extern List *bk_all_links(void);

/* `column` may be 0. */
extern void bk_create_link(const BkFollowerKind *kind, Oid holder, Oid source, AttrNumber column);

/*
 * A link names its column through a NULL of the source's row type, and newer servers refuse to
 * rewrite a table whose row type a trigger uses. This removes that dependency, if it is a link.
 */
extern void bk_loosen_link(Oid trigger);

#endif
