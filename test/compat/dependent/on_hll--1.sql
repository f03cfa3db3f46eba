CREATE TABLE visits (site serial PRIMARY KEY, users hll(11, 5) NOT NULL DEFAULT hll_empty());
CREATE INDEX visits_size ON visits (hll_cardinality(users));
SELECT pg_extension_config_dump('visits', '');
SELECT pg_extension_config_dump('visits_site_seq', '');

CREATE TYPE sized AS (users hll, size float8);
CREATE FUNCTION size_of(hll) RETURNS bigint LANGUAGE sql IMMUTABLE RETURN round(#$1);
CREATE AGGREGATE unite(hll) (SFUNC = hll_union, STYPE = hll);
CREATE VIEW total AS SELECT size_of(unite(users)) AS size FROM visits;
CREATE MATERIALIZED VIEW first_total AS TABLE total;
CREATE FUNCTION record_visit(id integer) RETURNS void LANGUAGE sql
    AS 'INSERT INTO on_hll.visits (users) SELECT hll_add_agg(hll_hash_integer(id))' SET search_path FROM CURRENT;
COMMENT ON VIEW total IS 'of all sites';
GRANT SELECT ON total TO pg_monitor;
