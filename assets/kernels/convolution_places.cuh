// Positions in a convolution's three spatial axes. One with fewer has leading axes of size 1.
// The generated text before this names the types T and Index, and that after it gives the sizes.

using Total = Wide<T>;

struct Place {
  Index d, h, w;
};

INLINE Place operator+(Place a, Place b) { return {a.d + b.d, a.h + b.h, a.w + b.w}; }
INLINE Place operator-(Place a, Place b) { return {a.d - b.d, a.h - b.h, a.w - b.w}; }
INLINE Place operator*(Place a, Place b) { return {a.d * b.d, a.h * b.h, a.w * b.w}; }
INLINE Place operator/(Place a, Place b) { return {a.d / b.d, a.h / b.h, a.w / b.w}; }
INLINE bool divides(Place step, Place a) { return a.d % step.d == 0 && a.h % step.h == 0 && a.w % step.w == 0; }
INLINE Index offset_of(Place at, Place strides) { return at.d * strides.d + at.h * strides.h + at.w * strides.w; }
INLINE Index volume(Place size) { return size.d * size.h * size.w; }

INLINE bool is_inside(Index at, Index size) { return at >= 0 && at < size; }
INLINE bool is_inside(Place at, Place size) {
  return is_inside(at.d, size.d) && is_inside(at.h, size.h) && is_inside(at.w, size.w);
}

// Takes the fastest coordinate off a row-major position.
INLINE Index take(Index& position, Index size) {
  const Index coordinate = static_cast<Count>(position) % static_cast<Count>(size);
  position = static_cast<Count>(position) / static_cast<Count>(size);
  return coordinate;
}
INLINE Place take(Index& position, Place size) {
  const Index w = take(position, size.w);
  const Index h = take(position, size.h);
  return {take(position, size.d), h, w};
}
