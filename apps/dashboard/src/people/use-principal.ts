import type { PrincipalStatus } from '#client';
import { useQuery } from '@tanstack/react-query';
import { pollWhile, useApi } from '../shell/api';

export function usePrincipal(principal: string) {
  const api = useApi();
  return useQuery({
    queryKey: ['principal', principal],
    queryFn: ({ signal }) => api.admin.getPrincipal(principal, { signal }),
    refetchInterval: pollWhile<PrincipalStatus>((status) => status.erasures_pending > 0),
  });
}
