/* Making flat values within the size limit, and their hex text. */
#ifndef BITKIT_COMMON_VALUE_H
#define BITKIT_COMMON_VALUE_H

/* Hex output fails past about 512 MB, so a larger value could be stored but never dumped. */
#define BK_MAX_VALUE_BYTES ((uint64) 500 * 1024 * 1024)

/*
 * Raises 54000 if a value of this many bytes is over the limit. `hint` may be NULL. Given the
 * `escontext` of an input function, it may save the error there and return false instead.
 */
extern bool bk_check_size(const char *type_name, double bytes, const char *hint, Node *escontext);

/* A varlena with room for `bytes` of payload, which is left unset. Checks the limit. */
extern bytea *bk_value_alloc(const char *type_name, uint64 bytes);

/* A memcpy(), or zeros if `from` is NULL, that can be cancelled: fresh pages are slow to touch. */
extern void bk_copy_bytes(void *into, const void *from, Size size);

/* A datumCopy() that can be cancelled. Of a value in a TOAST table it copies only the pointer. */
extern Datum bk_copy_varlena(Datum value);

/* "\x" and hex digits, whatever bytea_output says. */
extern char *bk_hex_out(const char *data, Size size);

/*
 * The bytes that "\x" and hex digits spell. White space may stand around the text and between
 * bytes. Anything else raises `sqlstate`, which for the peers' types is bytea's 22023. Returns NULL
 * if the error was saved in `escontext`.
 */
extern bytea *bk_hex_in(const char *text, const char *type_name, int sqlstate, Node *escontext);

extern Datum bk_numeric_of(int128 number);

/* Skips ASCII white space. */
extern const char *bk_skip_space(const char *text);

/* Whether the text is that word, in any letter case and with any white space around it. */
extern bool bk_is_word(const char *text, const char *word);

#endif
