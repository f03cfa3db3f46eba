-- The SQL surface of filter tables, and its messages.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA filters;
SET search_path = filters, public;

SELECT bloom_table_create(' Seen ', 1e4);
SELECT capacity, error, bits, hashes, key_type, fill, cardinality FROM bloom_table_info('seen');
SELECT bloom_table_contains('seen', 'a'), bloom_table_add('seen', NULL::int) IS NULL;
SELECT bloom_table_add('seen', k) FROM unnest('{a,b,a}'::text[]) k;
SELECT bloom_table_add_many('seen', '{a,c,c,NULL,d}'::text[]), bloom_table_add_many('seen', '{}'::text[]);
SELECT bloom_table_contains_many('seen', '{d,z,NULL,a}'::text[]), bloom_table_contains_many('seen', '{}'::text[]);
SELECT bloom_table_contains_many('seen', '[0:1][2:3]={{a,NULL},{z,b}}'::text[]);
BEGIN;
SELECT bloom_table_add('seen', 'e'), bloom_table_contains('seen', 'e');
ROLLBACK;
SELECT bloom_table_contains('seen', 'e'), key_type, cardinality FROM bloom_table_info('seen');

CREATE TABLE users (id int, email text, "Nick" text);
INSERT INTO users VALUES (1, 'x', 'y'), (2, NULL, 'z');
SELECT bloom_table_attach('seen', 'users', 'EMAIL'), bloom_table_attach('seen', 'users', 'Nick');
SELECT tgname, tgenabled FROM pg_trigger WHERE tgrelid = 'users'::regclass ORDER BY 1;
SELECT bloom_table_rebuild('seen');
SELECT bloom_table_rebuild('seen', discard_keys => true), bloom_table_contains('seen', 'a'), bloom_table_contains('seen', 'z');

SELECT bloom_table_contains('seen', 1);
SELECT bloom_table_contains_many('seen', ARRAY[1]);
SELECT bloom_table_attach('seen', 'users', 'id');
SELECT bloom_table_attach('seen', 'users', 'email');
SELECT bloom_table_attach('seen', 'users', 'ctid');
SELECT bloom_table_detach('seen', 'users', 'id');
SELECT bloom_table_contains('users', 1);
CREATE TABLE parted (k text) PARTITION BY LIST (k);
SELECT bloom_table_attach('seen', 'parted', 'k');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT bloom_table_attach('seen', 'users', 'email');
ROLLBACK;
BEGIN READ ONLY;
SELECT bloom_table_add('seen', 'f');
ROLLBACK;
TRUNCATE seen;
INSERT INTO users VALUES (3, 'w', 'v');
SELECT bloom_table_contains('seen', 'w');
SELECT bloom_table_rebuild('seen');
SELECT bloom_table_create('huge', 1.4e9);
SELECT bloom_table_export('huge');
SELECT bloom_table_create('vast', 1e13);

\set VERBOSITY sqlstate
SELECT bloom_table_create('seen', 10);
SELECT bloom_table_create('two words', 10);
SELECT bloom_table_create('bad', 10, 2);
SELECT bloom_table_rebuild('seen', 0);
SELECT bloom_table_rebuild(NULL);
SELECT bloom_table_contains(0, 1);
SELECT bloom_table_contains('seen_pkey', 1);
SELECT bloom_table_attach('huge', 'huge', 'tag');
SELECT bloom_table_attach('seen', 'pg_views', 'definition');
CREATE TABLE parent (k text);
CREATE TABLE child () INHERITS (parent);
SELECT bloom_table_attach('seen', 'parent', 'k');
SELECT bloom_table_create('pg_temp.brief', 10) IS NULL;
SELECT bloom_table_attach('brief', 'users', 'id');
ALTER TABLE users ALTER email TYPE text USING upper(email);
SELECT bloom_table_trigger();

SET client_min_messages = warning;
DROP SCHEMA filters CASCADE;
