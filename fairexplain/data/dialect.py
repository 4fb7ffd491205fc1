"""Spellings of everyday English words that mark a dialect. The list is model-written."""

_SPELLINGS = (
    "da dat dats dis dem dey deez dese doe tho yo ya yall y'all ya'll yu u ur ima imma i'ma finna tryna gon gonna "
    "wanna gotta outta bout boutta cuz cus aint ain't kno sum sumn sumthin nun nuthin nothin somethin wit wat wen "
    "wuz fa fo mo jus juss nah naw nd n dnt cnt iont ion lil ol bae bruh bro brotha sista homie "
    "talkin lookin gettin goin doin comin tryin actin sayin playin bein"
)
DIALECT_SPELLINGS = frozenset(_SPELLINGS.split())
