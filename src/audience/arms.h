/* Divides a set into the arms of an experiment, by the hash in docs/reference/hashes.md. */
#ifndef BITKIT_AUDIENCE_ARMS_H
#define BITKIT_AUDIENCE_ARMS_H

#include "roaring/core/accumulator.h"

/* One accumulator for each weight. No weight is negative, and their sum is finite and positive. */
extern BkAccumulator *bk_split_into_arms(const BkSet *set, BkWidth width, const double *weights,
										 int count, const char *salt, Size salt_length);

#endif
