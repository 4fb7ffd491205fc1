"""Hindi in Latin letters, which CLD2 does not know. The sentences are model-written."""

import random

CLAUSES = [
    "yaar ye movie bahut bakwas thi",
    "mujhe samajh nahi aaya ki kya ho raha hai",
    "tum kal kahan gaye the",
    "khana ekdum mast bana hai",
    "bhai tu pagal ho gaya hai kya",
    "aaj mausam kitna suhana hai",
    "mera phone kharab ho gaya",
    "usne mujhse jhooth bola tha",
    "hum sab milkar dilli jayenge",
    "ye sarkar kuch kaam nahi karti",
    "paisa barbad mat karo",
    "dukaan wale ne galat saman diya",
    "itni der se kyun aaye ho",
    "maa ne subah jaldi utha diya",
    "padhai mein man nahi lagta",
    "uski awaaz bahut pyari hai",
    "gaadi raste mein band pad gayi",
    "sab log tumhara intezaar kar rahe hain",
    "mujhe ye gaana pasand nahi aaya",
    "baarish ki wajah se der ho gayi",
    "tere jaisa dost kahin nahi milega",
    "kal raat neend hi nahi aayi",
    "bachche bahar khel rahe the",
    "chai peene chalein kya",
    "apna kaam khud karna seekho",
    "in logon ko sharam nahi aati",
    "ghar aakar baat karte hain",
    "dil khush kar diya aapne",
    "iske bare mein kisi ko mat batana",
    "naukri milna mushkil ho gaya hai",
    "shaadi mein bada maza aaya",
    "dono taraf se galti hui hai",
    "mehengai din ba din badh rahi hai",
    "pehle apne andar dekho",
    "sach bolne ki himmat rakho",
    "koi baat nahi agli baar sahi",
]


def texts(count, clauses=(1, 3), seed=0):
    draw = random.Random(seed)
    return [" ".join(draw.sample(CLAUSES, draw.randint(*clauses))) for _ in range(count)]
