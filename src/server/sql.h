/* Writing and running SQL. */
#ifndef BITKIT_SERVER_SQL_H
#define BITKIT_SERVER_SQL_H

/* Runs statements as the current user. */
extern void bk_run_sql(const char *sql);

/* A table's or view's name with its schema, quoted. */
extern const char *bk_relation_sql(Oid relation);

/* The same as a constant of type regclass. */
extern const char *bk_regclass_sql(Oid relation);

/* The schema that the extension is in now. */
extern Oid bk_extension_schema(void);

/* The name of one of the extension's functions or types with its schema, quoted. */
extern const char *bk_extension_sql(const char *name);

#endif
