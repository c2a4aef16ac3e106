/* The links' torques, by the Newton-Euler recursion. Each link's vectors are along its own axes. */

typedef struct { float x, y, z; } Vector;
typedef struct { Vector x, y, z; } Axes;
typedef struct { Vector force, moment; } Wrench;
typedef struct {
    Axes axes;  /* Along its parent's, */
    Vector arm; /* as is this, from its parent's origin to its own. */
    Vector spin, spin_up, acceleration;
} Link;

static inline Vector vector(const float *a) { const Vector c = {a[0], a[1], a[2]}; return c; }
static inline Vector add(Vector a, Vector b) { const Vector c = {a.x + b.x, a.y + b.y, a.z + b.z}; return c; }
static inline Vector scale(float k, Vector a) { const Vector c = {k * a.x, k * a.y, k * a.z}; return c; }
static inline float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static inline Vector cross(Vector a, Vector b) {
    const Vector c = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
    return c;
}

static inline Vector into(const Axes *axes, Vector a) {
    const Vector c = {dot(axes->x, a), dot(axes->y, a), dot(axes->z, a)};
    return c;
}

static inline Vector out_of(const Axes *axes, Vector a) {
    return add(add(scale(a.x, axes->x), scale(a.y, axes->y)), scale(a.z, axes->z));
}

/* Of a point at `arm`, relative to the link's origin. */
static inline Vector acceleration_at(const Link *link, Vector arm) {
    return add(cross(link->spin_up, arm), cross(link->spin, cross(link->spin, arm)));
}

/* `parts` are an axis's constant part, and those that go with the sine and the cosine. */
static inline Vector turned(const float *parts, float sine, float cosine) {
    return add(vector(parts), add(scale(sine, vector(parts + 3)), scale(cosine, vector(parts + 6))));
}

static void move(int i, Link *link, const Link *parent, float position, float velocity, float acceleration) {
    const Vector hinge = vector(link_hinge[i]), slide = vector(link_slide[i]); /* One of them is zero. */
    const float angle = within_turns(position), sine = sinf(angle), cosine = cosf(angle);
    link->axes.x = turned(link_axes[3 * i], sine, cosine);
    link->axes.y = turned(link_axes[3 * i + 1], sine, cosine);
    link->axes.z = turned(link_axes[3 * i + 2], sine, cosine);
    link->arm = add(vector(link_origin[i]), scale(position, out_of(&link->axes, slide)));

    const Vector carried = into(&link->axes, parent->spin);
    link->spin = add(carried, scale(velocity, hinge));
    link->spin_up = add(into(&link->axes, parent->spin_up),
                        add(scale(acceleration, hinge), scale(velocity, cross(carried, hinge))));
    link->acceleration = add(into(&link->axes, add(parent->acceleration, acceleration_at(parent, link->arm))),
                             add(scale(acceleration, slide), scale(2 * velocity, cross(carried, slide))));
}

/* Ten values a link: the mass, its first moment, and the inertia about the origin as xx, xy, yy, xz, yz, zz. */
static void find_torques(const Link *links, const float (*inertials)[10], const float *payload, float *torques) {
    Wrench wrenches[N_LINKS];
    for (int i = 0; i < N_LINKS; i++) {
        const Link *link = &links[i];
        const float *p = i == PAYLOAD_LINK ? payload : inertials[i];
        const Axes inertia = {{p[4], p[5], p[7]}, {p[5], p[6], p[8]}, {p[7], p[8], p[9]}};
        wrenches[i].force = add(scale(p[0], link->acceleration), acceleration_at(link, vector(p + 1)));
        wrenches[i].moment = add(add(into(&inertia, link->spin_up), cross(link->spin, into(&inertia, link->spin))),
                                 cross(vector(p + 1), link->acceleration));
    }
    fill(torques, N_JOINTS, 0);
    for (int i = N_LINKS - 1; i >= 0; i--) {
        const Wrench *own = &wrenches[i];
        torques[link_joint[i]] +=
            link_multiplier[i] * (dot(vector(link_hinge[i]), own->moment) + dot(vector(link_slide[i]), own->force));
        if (link_parent[i] < 0) continue;
        Wrench *parent = &wrenches[link_parent[i]];
        const Vector force = out_of(&links[i].axes, own->force);
        parent->force = add(parent->force, force);
        parent->moment = add(parent->moment, add(out_of(&links[i].axes, own->moment), cross(links[i].arm, force)));
    }
}

/* The torques by the learned masses, and by those of the model file. */
static void find_loads(const NAME_state *state, const float *position, const float *velocity,
                       const float *acceleration, float *learned, float *given) {
    const Link base = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, scale(-1, vector(gravity))};
    Link links[N_LINKS];
    for (int i = 0; i < N_LINKS; i++) {
        const int j = link_joint[i];
        const float ratio = link_multiplier[i];
        move(i, &links[i], link_parent[i] < 0 ? &base : &links[link_parent[i]], ratio * position[j] + link_offset[i],
             ratio * velocity[j], ratio * acceleration[j]);
    }
    const float *payload = state->has_payload ? state->payload : learned_inertials[PAYLOAD_LINK];
    find_torques(links, learned_inertials, payload, learned);
    find_torques(links, given_inertials, given_inertials[PAYLOAD_LINK], given);
}

int NAME_announce_payload(NAME_state *state, float mass_kg, const float *centre_m) {
    if (!are_within(&mass_kg, 1, LARGEST_INPUT) || (centre_m && !are_within(centre_m, 3, LARGEST_INPUT))) return 0;
    const float x = centre_m ? centre_m[0] : 0, y = centre_m ? centre_m[1] : 0, z = centre_m ? centre_m[2] : 0;
    const float per_kg[10] = {1, x, y, z, y * y + z * z, -x * y, x * x + z * z, -x * z, -y * z, x * x + y * y};
    for (int k = 0; k < 10; k++) state->payload[k] = mass_kg * per_kg[k];
    state->has_payload = 1;
    return 1;
}
