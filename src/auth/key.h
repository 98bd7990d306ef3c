/* Keys, each bound to the one algorithm that its type allows. */
#pragma once

#include <openssl/evp.h>

#include "tickfan/base/error.h"
#include "tickfan/base/slice.h"

enum {
    KEYS_MAX = 64,
    RSA_BITS_MIN = 2048,
    RSA_BITS_MAX = 8192,
    ES256_HALF_BYTES = 32, /* of a coordinate, and of each half of a signature */
};

enum algorithm {
    ALGORITHM_HS256,
    ALGORITHM_RS256,
    ALGORITHM_ES256,
    ALGORITHM_EDDSA,
};

struct key {
    enum algorithm algorithm;
    char *id;             /* NULL: it may have signed a token with any kid */
    EVP_MD_CTX *prepared; /* copied for each use, which spares OpenSSL's look-ups */
};

/* All zeros is an empty set. */
struct key_set {
    struct key keys[KEYS_MAX];
    size_t count;
};

const char *algorithm_name(enum algorithm algorithm);
MUST_USE bool algorithm_parse(const char *name, enum algorithm *algorithm);
MUST_USE bool algorithm_of_key(const EVP_PKEY *pkey, enum algorithm *algorithm,
                               struct error *error);
/* NULL for EdDSA, which hashes for itself. */
const EVP_MD *algorithm_digest(enum algorithm algorithm);

EVP_PKEY *key_from_secret(struct slice secret);
bool key_verify(const struct key *key, struct slice message, struct slice signature);

/* Takes `pkey`, also when it fails. */
MUST_USE bool key_set_add(struct key_set *set, EVP_PKEY *pkey, const char *id, struct error *error);
MUST_USE bool key_set_add_pem(struct key_set *set, struct slice pem, struct error *error);
/* Passes over keys that are for other uses or algorithms, and fails if that leaves none. A set
 * that is `published` cannot keep a secret, so its symmetric keys are passed over too. */
MUST_USE bool key_set_add_jwks(struct key_set *set, struct slice jwks, bool published,
                               struct error *error);
void key_set_fini(struct key_set *set);
