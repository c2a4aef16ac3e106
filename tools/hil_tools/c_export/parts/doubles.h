/* Use this one. Some of this model's values lie too far from zero for a float to hold their changes, so it takes
   their origins away first, and computes the rest in single precision. It returns the trust. */
float NAME_predict_double(const double *inputs, double *outputs);
