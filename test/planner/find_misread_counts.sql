SELECT DISTINCT pg_describe_object(catalog, object, 0) AS affected
FROM (SELECT 'pg_class'::regclass::oid, indexrelid, concat(indexprs, indpred) FROM pg_index
      UNION ALL SELECT tableoid, oid, ev_action::text FROM pg_rewrite
      UNION ALL SELECT tableoid, oid, adbin::text FROM pg_attrdef
      UNION ALL SELECT tableoid, oid, conbin::text FROM pg_constraint
      UNION ALL SELECT tableoid, oid, concat(polqual, polwithcheck) FROM pg_policy
      UNION ALL SELECT tableoid, oid, prosqlbody::text FROM pg_proc) stored (catalog, object, tree)
JOIN pg_operator size ON size.oprname = '#' AND size.oprleft = 0
JOIN pg_operator minus ON minus.oprname = '-' AND minus.oprleft = size.oprright
                      AND minus.oprright = ANY ('{smallint,integer,bigint}'::regtype[])
WHERE tree ~ format(':opno %s [^{]*[{]OPEXPR :opno %s ', size.oid, minus.oid);
