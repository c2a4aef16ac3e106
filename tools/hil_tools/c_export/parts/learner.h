/* The outputs at these inputs. It keeps no state, so any thread or interrupt may call it.
   If an input is NaN or beyond 1e30, every output is NaN. */
void NAME_predict(const float *inputs, float *outputs);

/* The same, and returns the trust: from 0 far from the model's data, towards 1 among much of it. */
float NAME_predict_with_trust(const float *inputs, float *outputs);
