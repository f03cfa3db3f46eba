--: Trigger support: keeps the numbers of a dictionary from being changed or reused.
CREATE FUNCTION rb_dictionary_guard() RETURNS trigger AS 'MODULE_PATHNAME', 'bk_rb_dictionary_guard' LANGUAGE c;

--: Creates a table (id, key) that gives dense numbers to keys of type text, uuid, bigint or bytea.
CREATE FUNCTION rb_dictionary_create(name text, key_type regtype) RETURNS regclass
    AS 'MODULE_PATHNAME', 'bk_rb_dictionary_create' LANGUAGE c VOLATILE STRICT;

--@ each key
--: The number of a key in a dictionary. A new key is given one.
CREATE FUNCTION rb_id(dictionary regclass, key @KEY@) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_id_@KEY@' LANGUAGE c VOLATILE STRICT COST 50;

--: The number of a key in a dictionary, or NULL if it has none.
CREATE FUNCTION rb_find_id(dictionary regclass, key @KEY@) RETURNS integer
    AS 'MODULE_PATHNAME', 'bk_rb_find_id_@KEY@' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 50;

--: Erases a key from a dictionary, and its number from the history of every rollup. False if it had none.
CREATE FUNCTION rb_dictionary_forget(dictionary regclass, key @KEY@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_rb_dictionary_forget_@KEY@' LANGUAGE c VOLATILE STRICT;
--@ end
