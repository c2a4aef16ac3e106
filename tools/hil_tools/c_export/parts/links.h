/* From now on the hand carries this point mass, in place of the payload that the model had when it was saved.
   `centre_m` is three values from the hand, along the axes of its body, or NULL.
   Returns 1, or 0 and changes nothing if a value is NaN or beyond 1e9. */
int NAME_announce_payload(NAME_state *state, float mass_kg, const float *centre_m);
