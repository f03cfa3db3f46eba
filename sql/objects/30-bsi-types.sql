--@ each TYPE bsi bsi64 bsi_partial
CREATE TYPE @TYPE@;

--: Reads and validates the text form of a @TYPE@.
CREATE FUNCTION @TYPE@_in(cstring) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@TYPE@_in' @PURE@;

--: Prints the stored format as hex.
CREATE FUNCTION @TYPE@_out(@TYPE@) RETURNS cstring AS 'MODULE_PATHNAME', 'bk_bsi_out' @PURE@;

--: Reads and validates the stored format.
CREATE FUNCTION @TYPE@_recv(internal) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@TYPE@_recv' @PURE@;

--: Writes the stored format.
CREATE FUNCTION @TYPE@_send(@TYPE@) RETURNS bytea AS 'MODULE_PATHNAME', 'bk_bsi_send' @PURE@;

CREATE TYPE @TYPE@ (
    INPUT = @TYPE@_in, OUTPUT = @TYPE@_out, RECEIVE = @TYPE@_recv, SEND = @TYPE@_send,
    INTERNALLENGTH = variable, ALIGNMENT = int4, STORAGE = external
);

--: Validates bytes in the stored format.
CREATE FUNCTION @TYPE@(bytea) RETURNS @TYPE@ AS 'MODULE_PATHNAME', 'bk_@TYPE@_from_bytea' @PURE@;

CREATE CAST (bytea AS @TYPE@) WITH FUNCTION @TYPE@(bytea);
CREATE CAST (@TYPE@ AS bytea) WITHOUT FUNCTION;
--@ end

COMMENT ON TYPE bsi IS 'A bit-sliced index: a map from 32-bit ids to bigint values.';
COMMENT ON TYPE bsi64 IS 'A bit-sliced index: a map from 64-bit ids to bigint values.';
COMMENT ON TYPE bsi_partial IS 'An unfinished bsi or bsi64, whose sums may pass bigint. Aggregates and rollups keep it.';

--: Widens an index, keeping each id's signed value.
CREATE FUNCTION bsi64_from_bsi(bsi) RETURNS bsi64 AS 'MODULE_PATHNAME', 'bk_bsi_other_width' @PURE@;

--: Narrows an index whose ids all fit integer.
CREATE FUNCTION bsi64_to_bsi(bsi64) RETURNS bsi AS 'MODULE_PATHNAME', 'bk_bsi_other_width' @PURE@;

CREATE CAST (bsi AS bsi64) WITH FUNCTION bsi64_from_bsi(bsi);
CREATE CAST (bsi64 AS bsi) WITH FUNCTION bsi64_to_bsi(bsi64);
