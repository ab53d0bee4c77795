/* Real C in bulk, from Debian's libstb-dev. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_TRUETYPE_IMPLEMENTATION
#define STB_SPRINTF_IMPLEMENTATION
#define STB_C_LEXER_IMPLEMENTATION
#define STBI_NO_SIMD
#include <stb/stb_c_lexer.h>
#include <stb/stb_image.h>
#include <stb/stb_sprintf.h>
#include <stb/stb_truetype.h>

/* An interpreter with computed gotos, which stb has none of. */
int interpret(const unsigned char *code) {
    static void *const labels[] = {&&add, &&twice, &&print, &&stop};
    int value = 0;
    goto *labels[*code++];
add:
    value += *code++;
    goto *labels[*code++];
twice:
    value *= 2;
    goto *labels[*code++];
print:
    printf("%d\n", value);
    goto *labels[*code++];
stop:
    return value;
}

int main(void) { return 0; }
