-- No event trigger runs until the rollups and filter tables have been migrated.
DROP EVENT TRIGGER bitkit_after_command;
DROP EVENT TRIGGER bitkit_after_drop;
DROP FUNCTION bitkit_ddl_event, bitkit_after_command, bitkit_after_drop;

--@ include 54-following.sql

DROP FUNCTION bloom_table_attach, bloom_table_rebuild;
--@ replace 55-bloom-tables.sql bloom_table_create(name
--@ take 55-bloom-tables.sql bloom_table_attach(name
--@ take 55-bloom-tables.sql bloom_table_rebuild(name
--@ take 55-bloom-tables.sql bloom_table_refresh(name
--@ replace 55-bloom-tables.sql bloom_table_trigger(
--@ take 55-bloom-tables.sql bloom_table_guard(
--@ take 75-dictionaries.sql rb_dictionary_forget(

DROP FUNCTION bitkit_rollup_create, bitkit_rollup_drop;
ALTER FUNCTION bitkit_rollup_list RENAME TO bitkit_rollup_old_list;
--@ take 81-rollups.sql bitkit_rollup_create(name
--@ take 81-rollups.sql bitkit_rollup_refresh(name
--@ take 81-rollups.sql bitkit_rollup_alter(name
--@ take 81-rollups.sql bitkit_widen_column(source
--@ take 81-rollups.sql bitkit_rollup_drop(name
--@ take 81-rollups.sql FUNCTION bitkit_rollup_list(
--@ take 81-rollups.sql FUNCTION bitkit_rollup_@COLUMN@(
--@ take 81-rollups.sql FUNCTION bitkit_rollup_@FIGURE@(
--@ take 81-rollups.sql VIEW bitkit_rollups
--@ take 81-rollups.sql bitkit_rollup_guard(
--@ take 81-rollups.sql bitkit_rollup_handler
DROP FUNCTION bitkit_rollup_old_list;

-- Users' views may call this, and cannot be given a column more. They keep the old one, under another name.
DO $$
BEGIN
    DROP FUNCTION bloom_table_info;
EXCEPTION WHEN dependent_objects_still_exist THEN
    ALTER EXTENSION bitkit DROP FUNCTION bloom_table_info;
    ALTER FUNCTION bloom_table_info RENAME TO bloom_table_info_without_problem;
END
$$;
--@ take 55-bloom-tables.sql bloom_table_info(name
