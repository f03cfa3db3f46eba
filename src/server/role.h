/* Doing work as another role than the session's: a rollup's owner, or whoever deferred it. */
#ifndef BITKIT_SERVER_ROLE_H
#define BITKIT_SERVER_ROLE_H

typedef struct BkIdentity
{
	Oid user;
	int security_context;
} BkIdentity;

/* What bk_leave_role() returns to. An error returns to it too, when the transaction aborts. */
typedef struct BkRoleSwitch
{
	BkIdentity previous;
	int settings_level;
} BkRoleSwitch;

static inline BkIdentity
bk_current_identity(void)
{
	BkIdentity identity;

	GetUserIdAndSecContext(&identity.user, &identity.security_context);
	return identity;
}

static inline bool
bk_same_identity(BkIdentity a, BkIdentity b)
{
	return a.user == b.user && a.security_context == b.security_context;
}

/*
 * Starts a security-restricted operation as the role, as REFRESH MATERIALIZED VIEW does, with only
 * pg_catalog on the search path. Settings that the work changes are put back when it ends.
 */
extern BkRoleSwitch bk_enter_role(Oid role);
extern void bk_leave_role(BkRoleSwitch entered);

/* Changes a setting until the innermost role is left. */
extern void bk_set_for_role(const char *setting, const char *value);

#endif
