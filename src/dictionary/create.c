/* rb_dictionary_create(). */
#include "prelude.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/varlena.h"

#include "compat/citus.h"
#include "dictionary/create.h"
#include "dictionary/deletion.h"
#include "dictionary/functions.h"
#include "server/sql.h"

Oid
bk_dictionary_key_type(Oid type)
{
	switch (getBaseType(type))
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return INT8OID;
		case TEXTOID:
		case VARCHAROID:
			return TEXTOID;
		case UUIDOID:
		case BYTEAOID:
			return getBaseType(type);
		default:
			return InvalidOid;
	}
}

/* A key stays in its row, where another writer can adopt it. */
Oid
bk_create_dictionary(Oid schema, const char *name, Oid key_type)
{
	const char *table = quote_qualified_identifier(get_namespace_name(schema), name);

	bk_run_sql(psprintf("CREATE TABLE %s (id pg_catalog.int4 GENERATED ALWAYS AS IDENTITY PRIMARY "
						"KEY, key %s NOT NULL UNIQUE) USING heap",
						table, format_type_be_qualified(key_type)));
	if (get_typlen(key_type) < 0)
		bk_run_sql(psprintf("ALTER TABLE %s ALTER key SET STORAGE main", table));

	Oid dictionary = get_relname_relid(name, schema);

	bk_install_triggers(dictionary, &bk_dictionary_guards, "");
	return dictionary;
}

BK_FUNCTION(bk_rb_dictionary_create)
{
	Oid key_type = bk_dictionary_key_type(PG_GETARG_OID(1));
	RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0)));

	bk_require_numbering_node();
	if (!OidIsValid(key_type))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("a dictionary cannot have keys of type %s", format_type_be(PG_GETARG_OID(1))),
			errhint("Use text, uuid, bigint or bytea, and cast the keys."));
	PG_RETURN_OID(
		bk_create_dictionary(RangeVarGetCreationNamespace(name), name->relname, key_type));
}

void
bk_dictionary_init(void)
{
	bk_dictionary_table_init();
	bk_dictionary_deletion_init();
	bk_dictionary_functions_init();
}
