/*
 * The ways that a value enters and leaves the database: text, the binary protocol and bytea. A type
 * supplies one function that checks bytes. Its text form is "\x" and those bytes in hex.
 *
 * Nothing here reads through the cache, which a dump would otherwise fill.
 */
#ifndef BITKIT_COMMON_IO_H
#define BITKIT_COMMON_IO_H

/* Bytes from outside, no more than a value may have. They have no alignment. */
typedef struct BkInput
{
	const char *data;
	Size size;
	bool from_text;
	int sqlstate;    /* for a malformed value: 22P02 from text, else 22P03 */
	int32 typmod;    /* -1 if there is none */
	Node *escontext; /* for ereturn() */
	bytea *copy;     /* see bk_input_value() */
} BkInput;

typedef struct BkValueType
{
	const char *name;
	int variant; /* passed to the functions, so that they can serve kindred types */

	/* The value that the bytes stand for, or (Datum) 0 if an error was saved in the escontext. */
	Datum (*load)(const BkInput *input, int variant);

	/* Optional. Reads any text that does not begin with "\x". */
	Datum (*parse)(const char *text, int variant, Node *escontext);

	/* Optional. The SQLSTATE for bad hex digits, instead of 22P02. */
	int bad_hex_sqlstate;
} BkValueType;

/* The input as it is, as a new flat value. */
extern Datum bk_input_value(const BkInput *input);

/* Reads "\x" and hex digits, which white space may surround. */
extern Datum bk_value_from_hex(const char *text, const BkValueType *type, int32 typmod,
							   Node *escontext);

/* The bodies of a type's input and receive functions, and of its cast from bytea. */
extern Datum bk_value_in(FunctionCallInfo fcinfo, const BkValueType *type);
extern Datum bk_value_recv(FunctionCallInfo fcinfo, const BkValueType *type);
extern Datum bk_value_from_bytea(FunctionCallInfo fcinfo, const BkValueType *type);

/* The bodies of every type's output and send functions. */
extern Datum bk_value_out(FunctionCallInfo fcinfo);
extern Datum bk_value_send(FunctionCallInfo fcinfo);

/* Defines the three functions, under the names given, that read a BkValueType. */
#define BK_INPUT_FUNCTIONS(type, in, recv, from_bytea)                                             \
	BK_FUNCTION(in)                                                                                \
	{                                                                                              \
		return bk_value_in(fcinfo, &(type));                                                       \
	}                                                                                              \
	BK_FUNCTION(recv)                                                                              \
	{                                                                                              \
		return bk_value_recv(fcinfo, &(type));                                                     \
	}                                                                                              \
	BK_FUNCTION(from_bytea)                                                                        \
	{                                                                                              \
		return bk_value_from_bytea(fcinfo, &(type));                                               \
	}                                                                                              \
	extern int no_such_variable

/* Defines the two functions, under the names given, that write a value. */
#define BK_OUTPUT_FUNCTIONS(out, send)                                                             \
	BK_FUNCTION(out)                                                                               \
	{                                                                                              \
		return bk_value_out(fcinfo);                                                               \
	}                                                                                              \
	BK_FUNCTION(send)                                                                              \
	{                                                                                              \
		return bk_value_send(fcinfo);                                                              \
	}                                                                                              \
	extern int no_such_variable

#endif
