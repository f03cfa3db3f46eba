-- Values print as hex, names print with their schema, and no row is hidden or cut short.
SET client_encoding = 'UTF8';
SET bytea_output = hex;
SET roaringbitmap.output_format = bytea;
SET search_path = '';
SET standard_conforming_strings = on;
SET row_security = off;
SET statement_timeout = 0;
SET jit = off;
