/* What the Roaring types tell the batch scan while the module loads. */
#ifndef BITKIT_ROARING_SQL_REGISTRATION_H
#define BITKIT_ROARING_SQL_REGISTRATION_H

extern void bk_roaring_register_builders(void);
extern void bk_roaring_register_probes(void);

#endif
