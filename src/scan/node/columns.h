/*
 * Expressions over the columns of a batch, in a plan. They belong in custom_exprs, where the
 * planner finishes them and notes their parameters, but allows no Var of the input. So each column
 * is a placeholder there.
 */
#ifndef BITKIT_SCAN_NODE_COLUMNS_H
#define BITKIT_SCAN_NODE_COLUMNS_H

#include "nodes/execnodes.h"

/* Replaces each occurrence of one of `columns`, which are expressions, by its placeholder. */
extern Node *bk_to_placeholders(Node *expression, const List *columns);

/* Replaces each placeholder by a Var whose number is the column's place, from 1. */
extern Node *bk_from_placeholders(Node *expression);

/* The Vars and PlaceHolderVars that an expression reads outside the `columns` in it. */
extern List *bk_columns_read(Node *expression, const List *columns);

/* For EXPLAIN: lets the node's subqueries name their arguments, by the columns of its input. */
extern void bk_name_subquery_arguments(PlanState *node);

#endif
