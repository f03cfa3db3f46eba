-- One table for each family of names. Forms of a function that share a comment share a row.
WITH members AS (
    SELECT p.*, obj_description(p.oid, 'pg_proc') AS comment
    FROM pg_proc p
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
    JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'bitkit'
), machinery (function) AS (
    SELECT unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn])::oid
    FROM pg_aggregate
    EXCEPT SELECT oprcode FROM pg_operator
    UNION SELECT unnest(ARRAY[typinput, typoutput, typreceive, typsend, typmodin, typmodout]) FROM pg_type
    UNION SELECT amproc FROM pg_amproc
    -- Casts to a type that is only ever an aggregate's state.
    UNION SELECT castfunc FROM pg_cast
    WHERE casttarget IN (SELECT aggtranstype FROM pg_aggregate JOIN members ON aggfnoid = members.oid
                         EXCEPT SELECT prorettype FROM members WHERE prokind = 'a')
), forms AS (
    SELECT proname, comment, CASE prokind WHEN 'a' THEN ' (aggregate)' WHEN 'p' THEN ' (procedure)' END AS kind,
           format('`(%s)` → `%s`', pg_get_function_arguments(oid), coalesce(pg_get_function_result(oid), 'void')) AS form,
           (SELECT string_agg(DISTINCT format('`%s`', oprname), ' ') FROM pg_operator WHERE oprcode = members.oid)
               AS operators,
           coalesce(substring(proname FROM '^(rb64|rb|bsi64|bsi|bitset|bloom_table|bloom|hll|bitkit_rollup|bitkit)_'),
                    'other') AS family
    FROM members
    WHERE oid NOT IN (TABLE machinery) AND comment !~ '^(Internal:|[A-Z][\w-]* support\M)'
      AND NOT proargtypes::oid[] || prorettype && '{internal, trigger, event_trigger, fdw_handler}'::regtype[]::oid[]
), rows AS (
    SELECT family, proname,
           format('| `%s`%s | %s | %s%s |', proname, min(kind),
                  replace(string_agg(form, '<br>' ORDER BY form COLLATE "C"), 'double precision', 'float8'),
                  replace(comment, '|', '\|'), ' Operator: ' || replace(min(operators), '|', '\|')) AS line
    FROM forms GROUP BY family, proname, comment
)
SELECT format(E'\n## %s\n\n| Function | Arguments and result | What it does |\n|---|---|---|\n%s',
              CASE family WHEN 'other' THEN 'Other names' ELSE format('`%s_`', family) END,
              string_agg(line, E'\n' ORDER BY proname, line COLLATE "C"))
FROM rows GROUP BY family
ORDER BY array_position('{bitkit_rollup, rb, rb64, bsi, bsi64, bitset, bloom, bloom_table, hll, bitkit}', family);
