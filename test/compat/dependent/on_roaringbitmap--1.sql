CREATE TABLE visits (site serial PRIMARY KEY, users roaringbitmap NOT NULL CHECK (rb_min(users) >= 0));
SELECT pg_extension_config_dump('visits', '');
SELECT pg_extension_config_dump('visits_site_seq', '');

CREATE DOMAIN some_users AS roaringbitmap CHECK (NOT rb_is_empty(VALUE));
CREATE FUNCTION size_of(roaringbitmap) RETURNS bigint LANGUAGE sql IMMUTABLE RETURN rb_cardinality($1);
CREATE OPERATOR @ (RIGHTARG = roaringbitmap, FUNCTION = size_of);
CREATE VIEW total AS SELECT @ rb_or_agg(users) AS size FROM visits;
CREATE FUNCTION record_visit(id integer) RETURNS void LANGUAGE sql
    AS 'INSERT INTO on_roaringbitmap.visits (users) VALUES (rb_build(ARRAY[id]))' SET search_path FROM CURRENT;
