-- The stored form, text input, and the casts to and from plain bits.
\pset format unaligned
\pset tuples_only on

-- Golden values: version 1, the count as a u32, then the bits from the lowest up.
SELECT '{}'::bitset, '{0}'::bitset, '{7}'::bitset, '{8}'::bitset, '{1,5,9}'::bitset;
SELECT bitset_fill('{}', 4, 300);
SELECT bitset_send('{1,5,9}'), '{1,5,9}'::bitset::bytea, ('{1,5}'::bitset | 9)::bytea;

-- Output ignores bytea_output.
SET bytea_output = escape;
SELECT '{1,5,9}'::bitset;
RESET bytea_output;

-- Every spelling gives the same bytes.
SELECT spelling::bitset, count(*)
FROM unnest(ARRAY['{9,1,5,5}', E' { +1 ,\t05,\r\n9 } \n', '\x01030000002202',
                  E' \\x01 03000000 2202\r\n', '\x010300000022020000000000000000000000']) spelling
GROUP BY 1;
SELECT '\x0104000000AA'::bitset, '\x010000000000'::bytea::bitset;

-- A year of sign-ins takes under 64 bytes.
SELECT pg_column_size(bitset_fill('{}', 0, 366));

-- What is refused, and why.
SELECT '{3,-1}'::text::bitset;
SELECT '{1,110105199001011234}'::text::bitset;
SELECT '5'::text::bitset;
SELECT '\x4001'::bytea::bitset;
SELECT '\x0203000000'::text::bitset;
SELECT '\x01020000002202'::text::bitset;

CREATE FUNCTION pg_temp.sqlstate_of(literal text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN literal::bitset;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END
$$;
SELECT literal, pg_temp.sqlstate_of(literal)
FROM unnest(ARRAY['', '{', '{1', '{1,}', '{1 2}', '{1}x', '{NULL}', '{1.5}', '[1]', '{-1}',
                  '{4194303960}', '{99999999999999999999}', '\x', '\x01', '\x010000000',
                  '\x01000000zz', '\x0101000000']) literal;

-- Bit strings and Redis count from the left.
SELECT bitset_to_array(B'0100000000000001'::bitset), bitset_to_array('0110000000'::varbit::bitset),
       ''::varbit::bitset, '000'::varbit::bitset;
SELECT '{1,15}'::bitset::varbit, '{0}'::bitset::varbit, '{8}'::bitset::varbit, length('{}'::bitset::varbit);
SELECT bitset_to_array(bitset_from_redis('\x4001')), bitset_from_redis('\x40010000'), bitset_from_redis('');
SELECT bitset_to_redis('{1,15}'), bitset_to_redis('{}');

-- Plain bytes in the order of set_bit, which is the mirror of Redis's.
SELECT bitset_to_array(bitset_from_bytes(set_bit(set_bit('\x00000000'::bytea, 1, 1), 10, 1)));
SELECT bitset_to_bytes('{1,10}'), bitset_to_redis('{1,10}'), get_bit(bitset_to_bytes('{1,10}'), 10);
SELECT bitset_to_bytes('{}'), bitset_from_bytes('') = '{}', bitset_from_bytes('\x00') = '{}';
