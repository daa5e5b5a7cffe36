/* A library that needs no C library, so that it builds for any target. */
int first_import(int value);
int second_import(int value);

static __attribute__((noinline)) int hidden(int value)
{
	return first_import(value) * 3;
}

int exported(int value)
{
	return hidden(value) + second_import(value);
}

int __exported_alias(int value) __attribute__((alias("exported")));
int weak_alias(int value) __attribute__((weak, alias("exported")));

/* Assembly often gives neither type nor size. */
__asm__(".text\nunsized:\nnop\nnop\nnop\nnop\n"
	".type sized, %function\nsized:\nnop\nnop\n.size sized, .-sized\n"
	"nop\nnop\nnop\nnop\n");
