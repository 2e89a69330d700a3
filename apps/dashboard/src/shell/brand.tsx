export function Brand() {
  return (
    <div className="brand">
      <img src={`${import.meta.env.BASE_URL}logo.svg`} alt="" width={24} height={24} />
      sessionlog
    </div>
  );
}
