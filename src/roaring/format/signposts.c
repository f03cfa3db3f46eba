/* Where the buckets of recently probed 64-bit values begin. */
#include "prelude.h"

#include "roaring/format/signposts.h"

#define BUCKETS_BETWEEN 4

/* How many values are remembered at once, and how much memory all but the newest may take. */
#define SLOTS 64
#define MAX_BYTES ((Size) 32 * 1024 * 1024)

/* A bucket's high bits, its cookie, and what follows. The shortest bucket has 19 bytes. */
#define HEADER_BYTES 16

typedef struct Signpost
{
	char header[HEADER_BYTES];
	uint32 start;
} Signpost;

struct BkSignposts
{
	/* What tells most values apart. */
	Size size;
	uint64 buckets;
	uint64 sample;

	uint64 noted;
	Signpost *posts; /* NULL until the value is seen again */
};

/* All of it lasts until the transaction ends. */
static struct
{
	MemoryContext memory;
	MemoryContextCallback on_reset;
	BkSignposts slots[SLOTS];
	Size bytes;
	int oldest;
	int last_found;
} known;

static uint64
post_count(const BkSignposts *signposts)
{
	return (signposts->buckets + BUCKETS_BETWEEN - 1) / BUCKETS_BETWEEN;
}

static void
forget_all(pg_attribute_unused() void *argument)
{
	memset(&known, 0, sizeof(known));
}

static void
forget(BkSignposts *signposts)
{
	if (signposts->posts != NULL)
	{
		known.bytes -= post_count(signposts) * sizeof(Signpost);
		pfree(signposts->posts);
	}
	*signposts = (BkSignposts){0};
}

static void
allocate_posts(BkSignposts *signposts)
{
	Size bytes = post_count(signposts) * sizeof(Signpost);

	if (known.memory == NULL)
	{
		known.memory = AllocSetContextCreate(TopTransactionContext, "bitkit bucket signposts",
											 ALLOCSET_DEFAULT_SIZES);
		known.on_reset.func = forget_all;
		MemoryContextRegisterResetCallback(known.memory, &known.on_reset);
	}
	for (int i = 0; i < SLOTS && known.bytes > MAX_BYTES; i++)
		if (&known.slots[i] != signposts)
			forget(&known.slots[i]);
	signposts->posts = MemoryContextAllocHuge(known.memory, bytes);
	known.bytes += bytes;
}

BkSignposts *
bk_signposts_for(const char *data, Size size)
{
	uint64 buckets = bk_load64(data);
	uint64 sample = bk_load64(data + 8) ^ bk_load64(data + size / 2) ^ bk_load64(data + size - 8);

	if (TopTransactionContext == NULL)
		return NULL;
	for (int i = 0; i < SLOTS; i++)
	{
		int slot = (known.last_found + i) % SLOTS;
		BkSignposts *signposts = &known.slots[slot];

		if (signposts->size != size || signposts->buckets != buckets || signposts->sample != sample)
			continue;
		known.last_found = slot;
		if (signposts->posts == NULL)
			allocate_posts(signposts);
		/* A cancel may have interrupted the noting. */
		if (signposts->noted < buckets)
			signposts->noted = 0;
		return signposts;
	}
	forget(&known.slots[known.oldest]);
	known.slots[known.oldest] = (BkSignposts){.size = size, .buckets = buckets, .sample = sample};
	known.oldest = (known.oldest + 1) % SLOTS;
	return NULL;
}

bool
bk_signposts_are_blank(const BkSignposts *signposts)
{
	return signposts->noted == 0;
}

void
bk_signposts_note(BkSignposts *signposts, const char *data, Size start)
{
	Assert(signposts->noted < signposts->buckets);
	if (signposts->noted % BUCKETS_BETWEEN == 0)
	{
		Signpost *post = &signposts->posts[signposts->noted / BUCKETS_BETWEEN];

		Assert(start + HEADER_BYTES <= signposts->size);
		memcpy(post->header, data + start, HEADER_BYTES);
		post->start = (uint32) start;
	}
	signposts->noted++;
}

static bool
stands_in(const Signpost *post, const char *data)
{
	return memcmp(data + post->start, post->header, HEADER_BYTES) == 0;
}

bool
bk_signposts_follow(BkSignposts *signposts, const char *data, uint32 high, uint64 *bucket,
					Size *start)
{
	const Signpost *posts = signposts->posts;
	uint64 found = 0;

	/* The last post stays as the second witness of the one before it. */
	for (uint64 left = post_count(signposts) - 1; left > 1; left -= left / 2)
		found += bk_load32(posts[found + left / 2].header) <= high ? left / 2 : 0;
	if (!stands_in(&posts[found], data) || !stands_in(&posts[found + 1], data))
	{
		forget(signposts);
		return false;
	}
	*bucket = found * BUCKETS_BETWEEN;
	*start = posts[found].start;
	return true;
}
