-- What rollups and filter tables follow a table with. Users' triggers call these, so dumps hold their names.

--: Internal: the function of the triggers that capture a table's changes.
CREATE FUNCTION bitkit_capture() RETURNS trigger AS 'MODULE_PATHNAME', 'bk_bitkit_capture' LANGUAGE c;

--@ each CHANGE inserted deleted
--: Internal: notes where a row was @CHANGE@.
CREATE FUNCTION bitkit_@CHANGE@(oid, tid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitkit_@CHANGE@' LANGUAGE c STRICT;
--@ end

--: Internal: notes where an updated row was, and where it is now.
CREATE FUNCTION bitkit_updated(oid, tid, tid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'bk_bitkit_updated' LANGUAGE c STRICT;

--: Internal: the function of the triggers that tie a rollup or a filter table to its table.
CREATE FUNCTION bitkit_link() RETURNS trigger AS 'MODULE_PATHNAME', 'bk_bitkit_link' LANGUAGE c;

CREATE TYPE bitkit_relation;

--: Internal: the relation of this name, if there is one.
CREATE FUNCTION bitkit_relation_in(cstring) RETURNS bitkit_relation
    AS 'MODULE_PATHNAME', 'bk_bitkit_relation_in' LANGUAGE c STABLE STRICT PARALLEL SAFE;

--: Internal: the relation's name with its schema.
CREATE FUNCTION bitkit_relation_out(bitkit_relation) RETURNS cstring
    AS 'MODULE_PATHNAME', 'bk_bitkit_relation_out' LANGUAGE c STABLE STRICT PARALLEL SAFE;

--: Internal: the same in binary mode.
CREATE FUNCTION bitkit_relation_recv(internal) RETURNS bitkit_relation
    AS 'MODULE_PATHNAME', 'bk_bitkit_relation_recv' LANGUAGE c STABLE STRICT PARALLEL SAFE;

--: Internal: the same in binary mode.
CREATE FUNCTION bitkit_relation_send(bitkit_relation) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bk_bitkit_relation_send' LANGUAGE c STABLE STRICT PARALLEL SAFE;

CREATE TYPE bitkit_relation (
    INPUT = bitkit_relation_in, OUTPUT = bitkit_relation_out, RECEIVE = bitkit_relation_recv,
    SEND = bitkit_relation_send, LIKE = pg_catalog.oid
);
COMMENT ON TYPE bitkit_relation IS 'Internal: a regclass that a restore accepts even if it has left the relation out.';

--: Internal: tells rollups and filter tables of a command that has ended, or has dropped something.
CREATE FUNCTION bitkit_after_ddl(is_drop boolean) RETURNS void
    AS 'MODULE_PATHNAME', 'bk_bitkit_after_ddl' LANGUAGE c STRICT;
REVOKE ALL ON FUNCTION bitkit_after_ddl FROM PUBLIC;
