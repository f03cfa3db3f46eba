/* Before 15, a preloaded module asks for shared memory directly, and not from a hook. */
#ifndef BITKIT_COMPAT_SHARED_MEMORY_H
#define BITKIT_COMPAT_SHARED_MEMORY_H

#if PG_VERSION_NUM >= 150000
#define bk_hook_shmem_request(request, previous)                                                   \
	((previous) = shmem_request_hook, shmem_request_hook = (request))
#else
#define bk_hook_shmem_request(request, previous) (request)()
#endif

#endif
