/* Only a macro, so no line table names this file and no DWARF checksum covers it. */
#define LIMIT 100
